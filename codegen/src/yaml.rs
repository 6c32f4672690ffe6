//! Reading YAML lists so that an error names its entry.

use serde::de::DeserializeOwned;
use serde_norway::Value;

use crate::Error;

/// Parses `text`, the list in `file`, and passes each entry through `convert`.
pub(crate) fn entries<Raw: DeserializeOwned, Entry>(
    file: &str,
    text: &str,
    mut convert: impl FnMut(Raw) -> Result<Entry, String>,
) -> Result<Vec<Entry>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let list: Option<Vec<Value>> = serde_norway::from_str(text).map_err(|error| Error::new(file, error))?;
    let convert_entry = |(index, value): (usize, Value)| {
        let declared = value.get("op").or(value.get("func")).and_then(Value::as_str);
        let name = declared.and_then(|text| text.split('(').next()).map(|name| format!(" (`{}`)", name.trim()));
        let place = format!("{file}: entry {}{}", index + 1, name.unwrap_or_default());
        let raw = serde_norway::from_value(value).map_err(|error| Error::new(&place, error))?;
        convert(raw).map_err(|problem| Error::new(&place, problem))
    };
    list.into_iter().flatten().enumerate().map(convert_entry).collect()
}
