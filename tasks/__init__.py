"""One thin Prefect task per step: load through db, compute through yieldops, store through db."""
