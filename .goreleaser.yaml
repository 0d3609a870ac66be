version: 2
project_name: llamaqual

builds:
  # NVML is reached through cgo, and loaded only when it is there. Build this one on Linux amd64.
  - id: nvml
    main: ./cmd/llamaqual
    env: [CGO_ENABLED=1]
    targets: [linux_amd64]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X main.release={{ .Version }}"]
  - id: portable
    main: ./cmd/llamaqual
    env: [CGO_ENABLED=0]
    targets: [linux_arm64, windows_amd64, windows_arm64, darwin_amd64, darwin_arm64]
    flags: *flags
    ldflags: *ldflags

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, LICENSE, docs]

nfpms:
  - formats: [deb, rpm]
    description: Qualifies llama.cpp builds, GPU drivers and toolchains
    homepage: https://github.com/llamaqual/llamaqual
    maintainer: The llamaqual authors
    license: MIT
    contents:
      - { src: LICENSE, dst: /usr/share/doc/llamaqual/copyright }
      - { src: README.md, dst: /usr/share/doc/llamaqual/README.md }
      - { src: docs, dst: /usr/share/doc/llamaqual/docs, type: tree }

checksum:
  name_template: checksums.txt
