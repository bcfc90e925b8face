//! A local stand-in for AWS with real Kubernetes control planes.
