//! Reads a digit from a PGM image of any size, light on dark, and prints the three likeliest.
//!
//! ```sh
//! cargo run --example read_digit -- examples/digits/model.pte examples/digits/seven.pgm
//! ```

use std::env;

use anyhow::{Context as _, Result, bail};
use rushlight::{Context, Model, ModelFile, Tensor, TensorMut, ops};

fn main() -> Result<()> {
    let [_, model, image] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: read_digit MODEL.pte IMAGE.pgm")
    };
    for (digit, chance) in read_digit(model, image)? {
        println!("{digit}: {:.1}%", 100.0 * chance);
    }
    Ok(())
}

/// The three likeliest digits, with their probabilities.
fn read_digit(model_path: &str, image_path: &str) -> Result<[(i64, f32); 3]> {
    let file = ModelFile::open(model_path).with_context(|| format!("can't open {model_path}"))?;
    let mut model = Model::load(&file)?;
    let pixels = image::open(image_path).with_context(|| format!("can't read {image_path}"))?.into_luma8();
    let image = Tensor::new(&pixels, &[1, 1, pixels.height() as usize, pixels.width() as usize])?;
    // Some operators need working memory. If this is too little, the error says how much would do.
    let mut scratch = vec![0; 1 << 20];
    let context = &mut Context::new().with_scratch(&mut scratch);

    // The model takes 8 by 8 cells, each with its share of ink from 0 to 1.
    let mut ink = vec![0f32; image.numel()];
    let mut cells = [0f32; 8 * 8];
    let (mut ink, mut cells) = (TensorMut::bounded(&mut ink), TensorMut::bounded(&mut cells));
    ops::div_scalar_out(context, &image, u8::MAX.into(), &mut ink)?;
    ops::adaptive_avg_pool2d_out(context, &ink.as_tensor(), &[8, 8], &mut cells)?;

    let outputs = model.run(&[cells.as_tensor()])?;
    let scores = outputs.first().context("the model gives nothing")?.tensor()?.as_tensor();

    let mut chances = [0f32; 10];
    let mut best = [0f32; 3];
    let mut digits = [0i64; 3];
    let mut chances = TensorMut::bounded(&mut chances);
    ops::softmax_out(context, &scores, 1, false, &mut chances)?;
    let best_out = &mut TensorMut::bounded(&mut best);
    let digits_out = &mut TensorMut::bounded(&mut digits);
    ops::topk_values(context, &chances.as_tensor(), 3, 1, true, true, best_out, digits_out)?;
    Ok(std::array::from_fn(|place| (digits[place], best[place])))
}

#[test]
fn the_sample_is_a_seven() -> Result<()> {
    let [(digit, chance), second, third] = read_digit("examples/digits/model.pte", "examples/digits/seven.pgm")?;
    assert_eq!(digit, 7);
    assert!(
        chance > 0.9 && second.1 >= third.1 && chance + second.1 + third.1 < 1.0001,
        "{chance} {second:?} {third:?}"
    );
    Ok(())
}
