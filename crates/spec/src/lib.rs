//! The platform file: parsing, layering, references and checks.
