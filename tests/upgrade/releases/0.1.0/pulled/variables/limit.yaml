type: number
value: 100.5
