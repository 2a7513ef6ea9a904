name: Staff
