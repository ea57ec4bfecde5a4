store: shop.db
handler: ./shop.ts
adapters:
  # The newsdesk's conversation, which holds the timer of the daily broadcast.
  local: {}
  # Keep the platforms that you use.
  telegram:
    token: ${TELEGRAM_TOKEN}
    commands: &commands
      start: Show the menu
      orders: List my orders
      subscribe: Get the tea of the day
      unsubscribe: Stop the tea of the day
  discord:
    token: ${DISCORD_TOKEN}
    commands: *commands
  slack:
    token: ${SLACK_BOT_TOKEN}
    appToken: ${SLACK_APP_TOKEN}
    commands: *commands
