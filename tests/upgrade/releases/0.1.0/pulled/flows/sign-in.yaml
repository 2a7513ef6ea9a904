steps:
  tag:
    type: set_access_tags
    config:
      tags: [staff]
    next: {}
name: sign-in
trigger:
  type: manual
  next: tag
