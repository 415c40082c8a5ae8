apiVersion: v2
name: modstream
description: Labels the posts on a Kafka bus as hate, offensive or neither.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
