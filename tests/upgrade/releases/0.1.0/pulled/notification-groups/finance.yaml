recipients:
  - finance@example.com
