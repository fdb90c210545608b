"""The job system: records, blobs, the shard task and its two back ends."""
