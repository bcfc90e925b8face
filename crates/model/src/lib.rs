//! Turns a platform file into a resource graph.
