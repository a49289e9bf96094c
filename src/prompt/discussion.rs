//! What debaters and the analyzer are asked.

pub(super) const TEMPLATES: &[(&str, &str)] = &[];
