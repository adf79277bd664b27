# Registers the kernels: pip puts a wheel's data folder where Jupyter looks.
#
# A wheel cannot know its Python, and a bare `python` would be that of Jupyter or of the editor. So
# each spec goes from its own folder to the `livecxx` command, which the installer ties to its Python.

file(GLOB logos "${PROJECT_SOURCE_DIR}/kernelspec/logo-*")
foreach(kernel livecxx livecxx20 livecxx17 livecxx-checked livecxx-c)
  install(FILES kernelspec/${kernel}/kernel.json ${logos}
          DESTINATION "${SKBUILD_DATA_DIR}/share/jupyter/kernels/${kernel}" COMPONENT kernelspecs)
endforeach()
# The pattern for `livecxx install`.
install(FILES kernelspec/livecxx/kernel.json ${logos}
        DESTINATION ${BUNDLE}/kernelspec COMPONENT headers)
