# Changes a static pod on every control-plane node. Ansible starts on all at once, and the nodes take turns.
#   ansible-playbook -i INVENTORY ansible.yaml -e manifest=kube-apiserver.yaml.j2
- hosts: control_plane
  become: true
  vars:
    # Not in the manifest directory, where the kubelet would start it unguarded.
    desired: /etc/kubernetes/desired-{{ manifest | basename }}
  tasks:
    - name: Render this node's manifest
      ansible.builtin.template:
        src: "{{ manifest }}"
        dest: "{{ desired }}"
        mode: "0600"
      changed_when: false

    - name: Apply it
      ansible.builtin.command:
        argv: [installer-guard, apply, "{{ desired }}", --output=json]
      register: applied
      changed_when: (applied.stdout | from_json).changed
