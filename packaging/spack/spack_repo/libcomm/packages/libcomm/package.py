from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Libcomm(CMakePackage):
    """Communication runtime for HPC programs: tagged messages, remote memory and collectives
    on UCX and PMIx, with a launcher."""

    # As in CMakeLists.txt. There is nothing to download: build a checkout with `spack dev-build`.
    version("1.0.0")

    variant("rdma", default=True, description="Require a UCX that drives InfiniBand and RoCE")

    requires("platform=linux", msg="libcomm runs only on Linux")

    depends_on("c", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("ucx@1.13:")
    # Spack builds UCX without these unless it is asked. RC connects through UD.
    depends_on("ucx+verbs+rc+ud+mlx5_dv", when="+rdma")
    depends_on("pmix@4.2.2:5")
    depends_on("hwloc@2.1:")

    def cmake_args(self):
        return [self.define("BUILD_TESTING", False)]
