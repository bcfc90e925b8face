//! The resource graph, differ, planner and executor.
