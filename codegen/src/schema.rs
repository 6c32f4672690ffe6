//! Parsing PyTorch's operator schemas.

/// A schema such as `aten::tril.out(Tensor self, SymInt diagonal=0, *, Tensor(a!) out) -> Tensor(a!)`.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub name: String,
    pub text: String,
    /// Those declared, then `result` if the operator returns a number or a view.
    pub params: Vec<Param>,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    pub optional: bool,
    pub default: Option<String>,
}

/// Named as the variants of the runtime's `ParamType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Tensor,
    Tensors,
    OptionalTensors,
    Scalar,
    Int,
    Float,
    Bool,
    Str,
    DType,
    MemoryFormat,
    Ints,
    Floats,
    Bools,
    Generator,
}

/// Named as the variants of the runtime's `ParamRole`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    InPlace,
    Output,
    View,
}

/// The runtime numbers parameters with a byte.
const MAX_PARAMS: usize = 64;

impl Kind {
    pub fn holds_tensors(self) -> bool {
        matches!(self, Self::Tensor | Self::Tensors | Self::OptionalTensors)
    }
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_once('(').ok_or("a schema needs its parameters in parentheses")?;
        let name = qualified(name.trim())?;
        let (list, returns) = rest.rsplit_once("->").ok_or("a schema needs `->` and a return type")?;
        let list = list.trim_end().strip_suffix(')').ok_or("the parameters have no closing parenthesis")?;

        let mut params = Vec::<Param>::new();
        let mut keyword_only = false;
        for piece in split_top_level(list)? {
            if piece == "*" {
                keyword_only = true;
            } else {
                params.push(Param::parse(piece, keyword_only)?);
            }
        }
        if params.iter().all(|param| param.role == Role::Input) {
            params.push(Param::result(returns.trim())?);
        }
        if params.len() > MAX_PARAMS {
            return Err(format!("there are {} parameters, past the limit of {MAX_PARAMS}", params.len()));
        }
        let repeated = |(index, param): &(usize, &Param)| params[..*index].iter().any(|other| other.name == param.name);
        if let Some((_, param)) = params.iter().enumerate().find(repeated) {
            return Err(format!("two parameters are called `{}`", param.name));
        }
        let text = format!("{name}({}", rest.split_whitespace().collect::<Vec<_>>().join(" "));
        Ok(Self { name, text, params })
    }

    pub fn tensor_position(&self, name: &str) -> Result<usize, String> {
        let position = self.params.iter().position(|param| param.name == name && param.kind.holds_tensors());
        position.ok_or_else(|| format!("`{name}` is not one of the operator's tensors"))
    }

    /// `aten::add.Scalar_out` gives `add_scalar_out`. Namespaces but `aten` and `rushlight` are kept as a prefix.
    pub fn rust_name(&self) -> String {
        let name = self.name.strip_prefix("aten::").or(self.name.strip_prefix("rushlight::")).unwrap_or(&self.name);
        let words = name.split([':', '.']).map(|word| word.trim_start_matches('_')).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("_").to_lowercase()
    }
}

impl Param {
    fn parse(text: &str, keyword_only: bool) -> Result<Self, String> {
        let (declaration, default) = match text.split_once('=') {
            Some((declaration, default)) => (declaration.trim_end(), Some(default.trim().to_owned())),
            None => (text, None),
        };
        let (written, name) = (declaration.rsplit_once(char::is_whitespace))
            .filter(|(_, name)| is_identifier(name))
            .ok_or_else(|| format!("`{text}` is not a type and a name"))?;
        // `Tensor(a!)[]` is a `Tensor[]` that is written, and `int[2]` is an `int[]`.
        let (bare, annotation) = without_brackets(written.trim(), '(', ')', "");
        let (bare, _) = without_brackets(&bare, '[', ']', "[]");
        let (bare, optional) = bare.strip_suffix('?').map_or((bare.as_str(), false), |required| (required, true));
        let kind = parse_kind(bare).ok_or_else(|| format!("`{name}` has the unknown type `{written}`"))?;
        let role = match annotation.contains('!') {
            false => Role::Input,
            true if optional || !matches!(kind, Kind::Tensor | Kind::Tensors) => {
                return Err(format!("`{name}` is written to, so it must be a `Tensor` or `Tensor[]`"));
            }
            true if keyword_only => Role::Output,
            true => Role::InPlace,
        };
        Ok(Self { name: name.to_owned(), kind, role, optional, default })
    }

    /// The parameter through which an operator that writes to no argument returns.
    fn result(returns: &str) -> Result<Self, String> {
        let (kind, role) = match parse_kind(returns) {
            Some(Kind::Scalar | Kind::Int | Kind::Float | Kind::Bool) => (Kind::Scalar, Role::Output),
            _ if returns == "Tensor(a)" => (Kind::Tensor, Role::View),
            _ => return Err("kernels don't allocate: declare the result as `*, Tensor(a!) out`".into()),
        };
        Ok(Self { name: "result".into(), kind, role, optional: false, default: None })
    }
}

fn parse_kind(name: &str) -> Option<Kind> {
    Some(match name {
        "Tensor" => Kind::Tensor,
        "Tensor[]" => Kind::Tensors,
        "Tensor?[]" => Kind::OptionalTensors,
        "Scalar" => Kind::Scalar,
        "int" | "SymInt" => Kind::Int,
        "float" => Kind::Float,
        "bool" | "SymBool" => Kind::Bool,
        "str" => Kind::Str,
        "ScalarType" => Kind::DType,
        "MemoryFormat" => Kind::MemoryFormat,
        "int[]" | "SymInt[]" => Kind::Ints,
        "float[]" => Kind::Floats,
        "bool[]" => Kind::Bools,
        "Generator" => Kind::Generator,
        _ => return None,
    })
}

/// `name` with its namespace, which is `aten` if it has none.
pub(crate) fn qualified(name: &str) -> Result<String, String> {
    let (namespace, rest) = name.split_once("::").unwrap_or(("aten", name));
    if !is_identifier(namespace) || !rest.splitn(2, '.').all(is_identifier) {
        return Err(format!("`{name}` is not an operator's name, like `aten::add.out`"));
    }
    Ok(format!("{namespace}::{rest}"))
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
}

/// `text` with `replacement` for its first bracketed part, and what was in the brackets.
fn without_brackets<'a>(text: &'a str, open: char, close: char, replacement: &str) -> (String, &'a str) {
    let parts = text.split_once(open).and_then(|(before, rest)| Some((before, rest.split_once(close)?)));
    parts.map_or((text.to_owned(), ""), |(before, (inside, after))| ([before, replacement, after].concat(), inside))
}

/// Splits at the commas that are outside brackets and quotes.
fn split_top_level(list: &str) -> Result<Vec<&str>, String> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    for (at, each) in list.char_indices() {
        match (quote, each) {
            (Some(open), _) if each == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(each),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.checked_sub(1).ok_or("a bracket closes that was never opened")?,
            (None, ',') if depth == 0 => {
                pieces.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    if depth > 0 || quote.is_some() {
        return Err("a bracket or quote is never closed".into());
    }
    pieces.extend(Some(list[start..].trim()).filter(|last| !last.is_empty()));
    Ok(pieces)
}
