//! Telemetry as it really comes, turned into rows.
