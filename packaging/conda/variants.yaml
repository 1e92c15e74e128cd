# What stdlib('c') in the recipe stands for: the oldest glibc that libcomm runs on.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
