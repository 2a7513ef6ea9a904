kind: ai
url: http://127.0.0.1:24810
protocol: anthropic
model: small
