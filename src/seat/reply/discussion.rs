//! The replies of debaters and of the analyzer.
