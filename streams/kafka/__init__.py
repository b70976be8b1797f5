"""Reading Kafka's partitions as raw batches."""
