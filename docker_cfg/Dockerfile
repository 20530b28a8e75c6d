# An image for trials: your packages on top of any base that has Python and pip. It holds no code of
# yours, which each launch brings at its own commit. In the defaults file:
#
#   docker:
#     dockerfile: docker_cfg/Dockerfile
#     build_args: {BASE_IMAGE: "nvcr.io/nvidia/pytorch:24.12-py3"}
ARG BASE_IMAGE=python:3.12-slim
FROM ${BASE_IMAGE}

USER root
COPY system_packages.sh /opt/docker_cfg/
RUN sh /opt/docker_cfg/system_packages.sh

COPY python_packages.sh requirements.txt /opt/docker_cfg/
RUN sh /opt/docker_cfg/python_packages.sh
