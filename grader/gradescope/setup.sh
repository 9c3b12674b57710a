#!/usr/bin/env bash
# Gradescope runs this once, as root and with a network, when it builds the image.
set -euo pipefail
umask 022
cd /autograder/source
source ./settings.sh

if ! python3 -m pip --version > /dev/null 2>&1 || [[ $(ldconfig -p) != *libseccomp.so.2* ]]; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip libseccomp2
fi

# The default image's Python is too old. uv takes one that fits, and downloads it if need be.
python3 -m pip install --no-cache-dir --target /opt/qgrade/uv uv
export UV_NO_CACHE=1 UV_PYTHON_INSTALL_DIR=/opt/qgrade/python
uv=/opt/qgrade/uv/bin/uv python=/opt/qgrade/venv/bin/python
$uv venv --clear --python "${UV_PYTHON:-$QGRADE_PYTHON}" /opt/qgrade/venv
$uv pip install --python $python --requirement requirements.txt ./qgrade-*.whl
rm -r /opt/qgrade/uv
chmod -R go+rX /opt/qgrade
# Students' code runs as another user, who must be able to write to nothing but its working folder.
find / -xdev \( -type d -o -type f \) -perm -o+w -exec chmod o-w {} +

$python -I -m grader.gradescope.prepare
