"""The local OCR engine. `engine` orders the stages, `types` holds the values between them, and `page` the result."""
