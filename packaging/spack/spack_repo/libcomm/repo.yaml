repo:
  namespace: libcomm
  api: v2.0
