# The service can write only under /var/lib/tailwater.
source:
  url: postgres://cdc@localhost:5432/shop
  # password: ${file:/etc/tailwater/source-password}
destination:
  iceberg:
    warehouse: /var/lib/tailwater/lake
state:
  dir: /var/lib/tailwater/state
