"""GB/T 32960.3, editions 2016 and 2025: layouts, decoders, encoders and the stream splitter."""
