# A guest with systemd as PID 1 and cgroup v2, for the tests in integration/vm.
# `make test-vm` fills bin/vm and drives it; see docs/install.md.
Vagrant.configure("2") do |config|
  box = ENV.fetch("BOX", "")
  config.vm.box = box.empty? ? "debian/bookworm64" : box

  # rsync needs nothing from the provider or the guest's kernel.
  config.nfs.functional = false
  config.vm.allowed_synced_folder_types = [:rsync]
  config.vm.synced_folder ".", "/vagrant", type: "rsync",
    rsync__args: %w[--archive --delete],
    rsync__exclude: %w[/.git /.tools /dist /bin/amd64 /bin/arm64]

  %i[libvirt virtualbox].each do |name|
    config.vm.provider name do |provider|
      provider.cpus = 2
      provider.memory = 2048
    end
  end

  config.vm.provision "packages", type: "shell", inline: <<~'SHELL'
    set -eu
    packages=$(cat /vagrant/integration/packages.txt)
    if ! dpkg --status $packages >/dev/null 2>&1; then
      apt-get update -qq
      DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 --no-install-recommends $packages >/dev/null
    fi
  SHELL
end
