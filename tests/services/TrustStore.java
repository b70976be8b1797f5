import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** Copies a PEM bundle of authorities into a Java trust store: PEM_FILE STORE_FILE. */
class TrustStore {
    public static void main(String[] files) throws Exception {
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        var reader = CertificateFactory.getInstance("X.509");
        for (var certificate : reader.generateCertificates(new FileInputStream(files[0]))) {
            store.setCertificateEntry("authority" + store.size(), certificate);
        }
        try (var output = new FileOutputStream(files[1])) {
            store.store(output, new char[0]);
        }
    }
}
