# Makes the same changes on every control-plane node. Each node keeps its own manifests, with its own addresses.
# Ansible starts on all nodes at once, and they take turns.
#   ansible-playbook -i INVENTORY ansible.yaml
- hosts: control_plane
  become: true
  any_errors_fatal: true
  vars:
    changes:
      - pod: kube-apiserver
        settings:
          - --flag=profiling=false
          - --flag=tls-min-version=VersionTLS12
          - --add=enable-admission-plugins=DenyServiceExternalIPs
      - pod: kube-controller-manager
        settings: [--flag=profiling=false, --flag=terminated-pod-gc-threshold=1000]
      - pod: kube-scheduler
        settings: [--flag=profiling=false]
  tasks:
    - name: Change each pod
      ansible.builtin.command:
        argv: "{{ ['installer-guard', 'set', item.pod, '--output=json'] + item.settings }}"
      loop: "{{ changes }}"
      register: result
      # A loop would go on after a failure.
      when: result is not defined or result.rc | default(1) == 0
      changed_when: (result.stdout | from_json).changed

    - name: Keep the changes through 'kubeadm upgrade --patches /etc/kubernetes/patches'
      ansible.builtin.command:
        argv: [installer-guard, patches, /etc/kubernetes/patches, --output=json]
      register: patches
      changed_when: (patches.stdout | from_json).changed
