//! Kubernetes resource kinds and the cluster client.
