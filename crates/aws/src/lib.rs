//! AWS resource kinds, look-ups, the record and the lock.
