//! What the commands that reach AWS share.

mod cluster;
pub mod consent;
pub mod helm;
mod lock;
mod proposal;
mod review;
mod saved;
mod session;
mod stages;
mod survey;
mod teardown;

pub use cluster::{endpoint_of, token_arguments};
pub use lock::with_lock;
pub use proposal::Proposal;
pub use review::Review;
pub use saved::{Request, SavedPlan};
pub use session::{Session, connect, fleet_of, load};
pub use stages::Run;
pub use survey::{Goal, Survey};
pub use teardown::Kept;
