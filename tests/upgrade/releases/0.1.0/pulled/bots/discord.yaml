kind: discord
