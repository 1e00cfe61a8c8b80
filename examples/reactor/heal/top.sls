base:
  '*':
    - heal
