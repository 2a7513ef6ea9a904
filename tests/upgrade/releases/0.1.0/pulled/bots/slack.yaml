kind: slack
channel: '#ops'
url: http://127.0.0.1:24810/slack
