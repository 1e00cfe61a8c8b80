base:
  '*':
    - spark_scale
