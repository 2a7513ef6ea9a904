kind: s3
url: http://127.0.0.1:24810
bucket: bucket
access_key_id: shop-key
