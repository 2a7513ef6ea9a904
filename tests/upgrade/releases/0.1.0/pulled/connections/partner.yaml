kind: sftp
url: sftp://127.0.0.1:24812
host_key: SHA256:tAXFyTXI8xtDaujAEcwJslAYc9/6FKcUkd2Lw0xDhPo
username: drop
