apiVersion: v2
name: tailwater
description: Keeps Iceberg or BigQuery tables equal to a MySQL, MariaDB or PostgreSQL database
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
