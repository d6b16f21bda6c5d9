# shellcheck shell=bash disable=SC2154 # ./guest sets the variables
# Fetches and caches the files of ./guest, which sources this: Debian's kernels, and the programs that a guest has in
# place of the host's. Packages are only unpacked, never installed.

may_install() { ((EUID == 0)) && command -v apt-get >/dev/null; }

# lacks WHY: for root on Debian this is a failure like any other.
lacks() {
  if may_install || [[ ! $prepare ]]; then die "$1"; fi
  echo "guest: $1" >&2
  exit 3
}

# need PROGRAM:PACKAGE...
need() {
  local pair missing=()
  for pair; do command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}"); done
  ((${#missing[@]})) || return 0
  may_install || lacks "not installed: ${missing[*]}"
  "$here/install" "${missing[@]}" >&2
}

apt_get() {
  apt-get -y -o DPkg::Lock::Timeout=600 "$@" </dev/null >"$run/apt.log" 2>&1 ||
    { cat "$run/apt.log" >&2; lacks "apt-get $* failed"; }
}

# Only root can renew the host's lists of packages; others download by those that are there.
use_hosts_release() {
  command -v apt-get >/dev/null || lacks "its kernel and NFS server are Debian's, and there is no apt-get to fetch them"
  unset APT_CONFIG
  if [[ ! ${updated-} ]] && may_install; then apt_get update; fi
  updated=1
}

# use_release CODENAME ARCHITECTURE: has apt see that release, from the host's mirror, with nothing installed.
use_release() {
  local apt=$run/apt-$1-$2 mirror
  use_hosts_release
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  mkdir -p "$apt"/{lists,archives}/partial
  : >"$apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$apt/sources"
  cat >"$apt/config" <<END
Dir::Etc::SourceList "$apt/sources"; Dir::Etc::SourceParts "-"; Dir::Cache "$apt";
Dir::State "$apt"; Dir::State::status "$apt/status"; APT::Architecture "$2"; APT::Architectures { "$2"; };
END
  export APT_CONFIG=$apt/config
  apt_get update
}

# with_dependencies PACKAGE...: prints those that apt would install for these.
with_dependencies() { apt-get -s --no-install-recommends install "$@" | awk '/^Inst/ {print $2}'; }

# unpack DIR PACKAGE...: downloads the packages and unpacks them, /usr-merged, into DIR.
unpack() {
  local dir=$1 d; shift
  echo "guest: unpacking $*" >&2
  mkdir -p "$dir"/usr/{bin,sbin,lib} "$run/debs"
  ln -s usr/bin usr/sbin usr/lib "$dir"
  (cd "$run/debs"; apt_get download "$@") || exit
  for d in "$run"/debs/*.deb; do
    dpkg-deb --fsys-tarfile "$d" | tar -xC "$dir" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
  done
  rm -r "$run/debs"
}

# Booting the bare ELF image spares the emulator the decompression.
decompress_kernel() {
  local packed=("$1"/boot/vmlinuz-*) offset
  if [[ $linux == *arm64 ]]; then cp "${packed[0]}" "$1/vmlinux"; return; fi
  # The boot header has the count of set-up sectors, and the offset of the compressed image after them.
  offset=$((($(od -An -j497 -N1 -tu1 "${packed[0]}") + 1) * 512 + $(od -An -j584 -N4 -tu4 "${packed[0]}")))
  dd if="${packed[0]}" of="$1/image" bs=1M iflag=skip_bytes,count_bytes status=none \
    skip=$offset count=$(($(od -An -j588 -N4 -tu4 "${packed[0]}") - 4))
  if [[ $linux == 6.12 ]]; then zstd -qdc "$1/image"; else xz -dc "$1/image"; fi >"$1/vmlinux"
  rm "$1/image"
}

# Renames the cgroup files that came after Linux 4.18 in the kernel's image, so that no program finds them.
# ./guest-init takes the later system calls away.
hide_later_cgroup_files() {
  # Of the two files named numa_stat, the first is v2's.
  LC_ALL=C perl -0777 -pi -e 's/\0cgroup\.freeze\0/\0hidden.freeze\0/; s/\0events\.local\0/\0events.hides\0/g;
    s/\0numa_stat(?=\0{20})/\0numa_hide/' "$1"
}

# Caches the kernel, its modules and the fixed part of the initramfs.
fetch_kernel() {
  local k=$run/kernel image=linux-image-amd64 version m
  case $linux in
    6.1) use_hosts_release ;;
    5.10*) use_release bullseye amd64 ;;
    6.12) need zstd:zstd; use_release trixie amd64 ;;
    6.12-arm64) use_release trixie arm64; image=linux-image-arm64-16k ;;
  esac
  unpack "$k" busybox-static "$(apt-cache depends $image | awk '/Depends: linux-image/ {print $2; exit}')"
  version=$(ls "$k/lib/modules")
  depmod -b "$k" "$version"
  decompress_kernel "$k"
  if [[ $linux == 5.10-reduced ]]; then hide_later_cgroup_files "$k/vmlinux"; fi
  mkdir -p "$k"/initrd/{bin,modules} "$k/layer"
  cp "$k/bin/busybox" "$k/initrd/bin"
  modprobe -d "$k" -S "$version" -aD virtio_pci virtio_console 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ {print $2}' | while read -r m; do
      xz -dcf "$m" >"$k/initrd/modules/$(basename "$m" .xz)"; basename "$m" .xz >>"$k/initrd/modules/order"
    done
  fetch_programs "$k/layer"
  mv "$k" "$cache/linux-$linux"
}

# fetch_programs DIR: unpacks what the guest lays over the host's files.
fetch_programs() {
  local packages
  case $linux in
    5.10*) unpack "$1" systemd libsystemd0 libpam-systemd libip4tc2 bubblewrap ;;
    *arm64)
      use_release bookworm arm64
      mapfile -t packages < <(with_dependencies '?essential' mawk gawk procps kmod mount passwd systemd dbus \
        default-jdk-headless bubblewrap libseccomp2 gcc libc6-dev rpm jq python3 stress-ng nfs-kernel-server iproute2)
      unpack "$1" "${packages[@]}" ;;
  esac
}

# Caches the NFS server with the dependencies that the host lacks.
fetch_nfs() {
  local extra
  use_hosts_release
  mapfile -t extra < <(with_dependencies nfs-kernel-server | grep -v '^nfs-')
  unpack "$run/nfs" nfs-kernel-server nfs-common "${extra[@]}"
  mv "$run/nfs" "$cache/nfs"
}
