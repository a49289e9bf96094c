//! A job of any CI service.

use yaml_rust2::Yaml;

/// One that runs on Linux for every change, and needs no service.
pub struct Job {
    /// The names of the job and of its file.
    pub label: String,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub folder: String,
    pub script: String,
    pub variables: Vec<(String, String)>,
}

/// The entries of a mapping whose keys are text.
pub fn entries(mapping: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    let all = mapping.as_hash().into_iter().flatten();
    all.filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// Every scalar in the value, at any depth, as text.
pub fn scalars(value: &Yaml) -> Vec<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => vec![text.clone()],
        Yaml::Integer(number) => vec![number.to_string()],
        Yaml::Boolean(flag) => vec![flag.to_string()],
        Yaml::Array(items) => items.iter().flat_map(scalars).collect(),
        Yaml::Hash(mapping) => mapping.values().flat_map(scalars).collect(),
        _ => Vec::new(),
    }
}

pub fn variables(mapping: &Yaml) -> Vec<(String, String)> {
    let variable = |(name, value): (&str, &Yaml)| (name.to_owned(), scalars(value).concat());
    entries(mapping).map(variable).collect()
}
