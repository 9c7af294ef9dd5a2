#!/bin/bash
# Writes the image as an OCI archive. The same program and libraries give the same bytes.
#   SOURCE_DATE_EPOCH=SECONDS archive.sh PROGRAM NAME:TAG ARCHIVE
set -euo pipefail
shopt -s inherit_errexit
program=$1 name=$2 archive=$3
MEDIA=application/vnd.oci.image
declare -A ARCHITECTURES=([x86_64]=amd64 [aarch64]=arm64 [ppc64le]=ppc64le [s390x]=s390x [riscv64]=riscv64)

pack() { # DIRECTORY MEMBER...
	tar --create --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
		--mode=go=rX --directory "$@"
}

digest() { sha256sum <"$1" | cut -d' ' -f1; }

# Stores standard input as a blob, and prints the fields of its descriptor.
add_blob() { # MEDIA_TYPE
	local sum
	cat >"$work/blob"
	sum=$(digest "$work/blob")
	printf '"mediaType": "%s", "digest": "sha256:%s", "size": %d' "$1" "$sum" "$(stat -c %s "$work/blob")"
	mv "$work/blob" "$work/layout/blobs/sha256/$sum"
}

architecture=${ARCHITECTURES[$(uname -m)]:?no OCI name is known for this architecture}
version=$("$program" --version)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/layout/blobs/sha256"

"$(dirname "$0")/root.sh" "$program" "$work/root"
pack "$work/root" . >"$work/layer.tar"
layer=$(gzip --no-name <"$work/layer.tar" | add_blob "$MEDIA.layer.v1.tar+gzip")

config=$(add_blob "$MEDIA.config.v1+json" <<END
{"created": "$(date --utc --date="@$SOURCE_DATE_EPOCH" +%FT%TZ)", "architecture": "$architecture", "os": "linux",
 "config": {"Entrypoint": ["installer-guard"], "Env": ["PATH=/usr/bin"],
            "Labels": {"org.opencontainers.image.title": "installer-guard",
                       "org.opencontainers.image.version": "${version##* }"}},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(digest "$work/layer.tar")"]}}
END
)
manifest=$(add_blob "$MEDIA.manifest.v1+json" <<END
{"schemaVersion": 2, "mediaType": "$MEDIA.manifest.v1+json", "config": {$config}, "layers": [{$layer}]}
END
)
# containerd takes the image's name from the first annotation, and Podman from the second.
cat >"$work/layout/index.json" <<END
{"schemaVersion": 2, "mediaType": "$MEDIA.index.v1+json",
 "manifests": [{$manifest,
                "annotations": {"io.containerd.image.name": "$name", "org.opencontainers.image.ref.name": "$name"}}]}
END
echo '{"imageLayoutVersion": "1.0.0"}' >"$work/layout/oci-layout"
pack "$work/layout" oci-layout index.json blobs >"$archive"
