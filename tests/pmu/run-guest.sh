#!/bin/bash
# Builds pftop for 64-bit Arm and runs guest-init.sh under QEMU, whose emulated PMU counts cycles and instructions.
# Usage: run-guest.sh WORK-DIRECTORY. What the guest prints is left there, in guest.log.
set -euo pipefail
work=$1
sysroot=$work/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu
programs=("$work"/build/{pftop,tests/pmu/{known_loops,press_m,hold_counters},tests/workloads/{held_back,ping_pong,callers/{call_paths_framed,generated_caller}}})

# With a state of its own, so that the machine's package lists and architectures stay as they are.
arm_apt() {
	"$1" -c "$work/apt/apt.conf" -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
		-o Dir::State::Lists="$work/apt/lists" -o Dir::State::status="$work/apt/status" \
		-o Dir::State::extended_states="$work/apt/states" -o Dir::Cache="$work/apt/cache" \
		-o APT::Sandbox::User="$(id -un)" "${@:2}"
}

fetch_guest_packages() {
	rm -rf "$work/apt" "$sysroot"
	mkdir -p "$work/apt/lists/partial" "$work/apt/cache/archives/partial" "$sysroot"
	touch "$work/apt/status"
	printf '#clear %s;\n' APT::Update::Post-Invoke APT::Update::Post-Invoke-Success >"$work/apt/apt.conf"
	arm_apt apt-get -qq update
	arm_apt apt-get -qq install -y --download-only --no-install-recommends libc6-dev libncurses-dev libpfm4-dev \
		libproc2-dev libdw-dev libelf-dev libjansson-dev libyajl-dev libinih-dev libiberty-dev libunistring-dev uthash-dev \
		libprotobuf-c-dev \
		libmount-dev libzstd-dev busybox-static
	for package in "$work"/apt/cache/archives/*.deb; do
		dpkg -x "$package" "$sysroot"
	done
	# Left absolute, these would point out of the sysroot, and the linker would fall back on static libraries.
	find "$sysroot" -type l -lname '/*' | while read -r link; do
		ln -sfr "$sysroot$(readlink "$link")" "$link"
	done
	kernel=$(arm_apt apt-cache depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2 }')
	(cd "$work/apt" && arm_apt apt-get -qq download "$kernel")
	dpkg --fsys-tarfile "$work"/apt/linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/kernel.part"
	mv "$work/kernel.part" "$work/kernel"
}

pack_guest() {
	local root=$work/root

	rm -rf "$root"
	mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp,lib/aarch64-linux-gnu,lib/terminfo/v}
	cp "$(find /lib/terminfo /usr/share/terminfo -name vt100 -print -quit)" "$root/lib/terminfo/v"
	cp "$sysroot/bin/busybox" "${programs[@]}" "$root/bin"
	cp -L "$sysroot/lib/ld-linux-aarch64.so.1" "$root/lib"
	cp -a "$sysroot"/lib/aarch64-linux-gnu/*.so.* "$libraries"/*.so.* "$libraries"/lib*-*.so \
		"$root/lib/aarch64-linux-gnu"
	install -m 755 tests/pmu/guest-init.sh "$root/init"
	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"
}

[ -f "$work/kernel" ] || fetch_guest_packages
PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libraries/pkgconfig make --no-print-directory -j"$(nproc)" \
	BUILD="$work/build" CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" AR=aarch64-linux-gnu-ar \
	"${programs[@]}"
pack_guest
# shift=1 makes every instruction take two cycles, so that swapped counters would show.
timeout -k 2 600 qemu-system-aarch64 -M virt,gic-version=3 -accel tcg -cpu neoverse-n1 -smp 1 -m 512 \
	-icount shift=1,sleep=off -nic none -display none -monitor none -serial stdio -no-reboot \
	-kernel "$work/kernel" -initrd "$work/initrd" \
	-append 'console=ttyAMA0 loglevel=1 panic=-1 sysctl.kernel.perf_event_paranoid=2' \
	</dev/null | tr -d '\r' >"$work/guest.log"
