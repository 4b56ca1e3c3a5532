#!/bin/sh
# Installs the Debian packages that the named groups need and this machine lacks. After --list, it only names them.
set -eu

packages_of() {
	case $1 in
	build)
		echo gcc libc6-dev pkgconf libncurses-dev libpfm4-dev libproc2-dev libdw-dev libelf-dev libzydis-dev \
			libjansson-dev libyajl-dev libinih-dev libiberty-dev libunistring-dev uthash-dev zlib1g-dev libmount-dev \
			libzstd-dev libprotobuf-c-dev protobuf-c-compiler
		;;
	# Only what the quick tests need. The rest belongs in test-all.
	test) echo make libcmocka-dev python3-pytest python3-pytest-xdist tmux procps ;;
	test-all) echo g++ clang libomp-dev lld libopenblas-dev valgrind gdb lintian \
		llvm mold dwz xz-utils gfortran locales openmpi-bin libopenmpi-dev mpich libmpich-dev python3-mpi4py \
		python3-dev python3-numpy \
		libc6-i386 musl-tools chromium chromium-driver python3-selenium dpkg-dev groff-base zsh bash-completion \
		slurmctld slurmd slurm-client munge iproute2 golang-go ;;
	pmu) echo qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio python3-pytest pkgconf ;;
	workloads) echo python3 python3-numpy python3-scipy libopenblas0-pthread openmpi-bin lammps lammps-examples hpcc x264 \
		zstd xz-utils sqlite3 util-linux ;;
	accuracy) echo valgrind binutils gfortran clang libomp-dev libopenblas-dev libfftw3-dev perl gzip lua5.4 bzip2 flac lame ;;
	soak) echo golang-go default-jdk-headless ;;
	soak-guest) echo qemu-system-x86 busybox cpio debian-archive-keyring python3-pytest ;;
	stock) echo mpich ;;
	fuzz) echo clang libclang-rt-dev ;;
	deb) echo dpkg-dev libopenmpi-dev ;;
	dist) echo libopenmpi-dev libmpich-dev ncurses-base ;;
	test-dist) echo openmpi-bin mpich ;;
	bench) echo python3 python3-scipy linux-perf htop time uftrace ;;
	slowdown) echo linux-perf postgresql redis-server redis-tools libopenmpi-dev mpich libmpich-dev ;;
	lint) echo clang-format clang-tidy shellcheck flake8 ;;
	*)
		echo "install-packages.sh: no group named $1" >&2
		exit 2
		;;
	esac
}

if [ "${1-}" = --list ]; then
	shift
	for group; do packages_of "$group"; done
	exit 0
fi

if ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian: install the equivalents of these yourself: $(for group; do packages_of "$group"; done)"
	exit 0
fi

missing=
for group; do
	wanted=$(packages_of "$group")
	for package in $wanted; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
			missing="$missing $package"
	done
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages:$missing"
as_root=
if [ "$(id -u)" -ne 0 ]; then
	if ! command -v sudo >/dev/null; then
		echo "There is no sudo here. As root, run: apt-get install$missing" >&2
		exit 1
	fi
	as_root=sudo
fi
$as_root apt-get -qq update
# shellcheck disable=SC2086 # one word per package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $missing

# The tests start their own daemons.
for package in $missing; do
	case $package in
	slurmctld | slurmd | munge)
		$as_root update-rc.d "$package" disable
		$as_root invoke-rc.d --quiet "$package" stop
		;;
	esac
done
