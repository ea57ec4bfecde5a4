events:
  PAY: [{ amount: 5 }, { amount: 0 }]
