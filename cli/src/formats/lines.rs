//! Reading requests, one to a line, in bounded memory.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};

/// Replaces `line` with the next one. The inner error is for one that was skipped, being too large for memory or having
/// more than `most` bytes before its line feed. At the end of the input `line` is empty.
pub fn read(input: &mut dyn BufRead, line: &mut Vec<u8>, most: usize) -> std::io::Result<Result<()>> {
    const FIRST: usize = 1 << 16;
    line.clear();
    line.shrink_to(FIRST);
    loop {
        let more = line.len().max(FIRST).min(most + 1 - line.len());
        let mut make_room = || {
            ensure!(more > 0, "a request may be at most {most} bytes long");
            Ok(line.try_reserve_exact(more)?)
        };
        if let Err(refusal) = make_room() {
            input.skip_until(b'\n')?;
            return Ok(Err(refusal));
        }
        if input.take(more as u64).read_until(b'\n', line)? < more || line.ends_with(b"\n") {
            return Ok(Ok(()));
        }
    }
}

/// No less than parsing `json` and decoding its tensors take. A number of one digit grows fiftyfold.
pub fn parsed_bytes(json: &[u8]) -> usize {
    let count = |marks: [u8; 2]| json.iter().filter(|byte| marks.contains(byte)).count();
    let parts = [(json.len(), 4), (count(*b",:"), 128), (count(*b"[{"), 1024)];
    parts.into_iter().fold(0, |sum, (count, each)| sum.saturating_add(count.saturating_mul(each)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_line_past_the_limit_is_skipped() {
        for most in [5, 1 << 16, 200_000] {
            let text = [most, most + 1, 1, 3 * most, most].map(|len| "x".repeat(len)).join("\n");
            let input = &mut text.as_bytes();
            let mut line = Vec::new();
            let next =
                |()| super::read(input, &mut line, most).unwrap().map(|()| line.len()).map_err(|e| e.to_string());
            let refusal = || Err(format!("a request may be at most {most} bytes long"));
            assert_eq!([(); 6].map(next), [Ok(most + 1), refusal(), Ok(2), refusal(), Ok(most), Ok(0)]);
        }
    }
}
