name: Desk
endpoints: [lookup]
