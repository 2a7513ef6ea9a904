connection: bucket
