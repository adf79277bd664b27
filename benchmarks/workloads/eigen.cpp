#include <eigen3/Eigen/Dense>

Eigen::MatrixXd make_matrix(int n) {
  auto entry = [](long i, long j) { return (i == j) + 1.0 / (1 + i + j + seed % 5); };
  return Eigen::MatrixXd::NullaryExpr(n, n, entry);
}
// ----
Eigen::MatrixXd a = make_matrix(300), product(300, 300);
Eigen::VectorXd x = Eigen::VectorXd::Ones(300);
// ----
Eigen::setNbThreads(1);
for (int pass = 0; pass < 120; ++pass) {
  product.noalias() = a * a;
  x = (product * x).normalized();
}
checksum = x.cwiseAbs().sum();
