# Registers the kernels: pip puts a wheel's data folder where Jupyter looks.

file(GLOB logos "${PROJECT_SOURCE_DIR}/kernelspec/logo-*")
foreach(kernel livecxx livecxx20 livecxx17 livecxx-checked)
  install(FILES kernelspec/${kernel}/kernel.json ${logos}
          DESTINATION "${SKBUILD_DATA_DIR}/share/jupyter/kernels/${kernel}" COMPONENT kernelspecs)
endforeach()
# The pattern for `livecxx install`.
install(FILES kernelspec/livecxx/kernel.json ${logos}
        DESTINATION ${BUNDLE}/kernelspec COMPONENT headers)
