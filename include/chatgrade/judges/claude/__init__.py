"""The Claude judge. Only `live` and `batches` import the SDK, which is slow to import."""
